from ensembench.cli.main import main

raise SystemExit(main())
