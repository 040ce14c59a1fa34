# A result's path holds a key, a digest of all that made it. docs/workflow.md says how the rules fit together.
from ensembench.pipeline import report as reporting
from ensembench.pipeline import steps
from ensembench.pipeline.runner import Runner
from ensembench.pipeline.verify import verify
from ensembench.project.prune import prune
from ensembench.project.stages import refresh_stage

runner = Runner(workflow, config, on_start=refresh_stage)
output_of = runner.output_of
RESULTS, REPORT, LOGS = runner.layout.results, runner.layout.report, runner.layout.logs
STATE, SCRATCH = runner.layout.state, runner.layout.scratch
