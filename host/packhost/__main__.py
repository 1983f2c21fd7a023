import sys

from packhost.cli import main

sys.exit(main())
