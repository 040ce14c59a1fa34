# A result's path holds a key, a digest of all that made it. docs/workflow.md says how the rules fit together.
from ensembench.execution.dag import Dag
from ensembench.execution.runner import Runner
from ensembench.execution.verify import verify
from ensembench.pipeline import report as reporting
from ensembench.pipeline import steps
from ensembench.project.prune import prune
from ensembench.project.stages import refresh_stage

dag = Dag(workflow, config)
runner = Runner(dag, on_report=refresh_stage)
output_of = dag.output_of
RESULTS, REPORT, LOGS = dag.layout.results, dag.layout.report, dag.layout.logs
STATE, SCRATCH = dag.layout.state, dag.layout.scratch
