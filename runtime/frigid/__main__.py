from frigid.cli import main

raise SystemExit(main())
