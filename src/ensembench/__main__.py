from ensembench.cli import main

raise SystemExit(main())
