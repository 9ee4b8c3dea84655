"""The main job: `ray job submit -- python jobs/sweep.py` is `raytrain sweep` on a cluster."""

import sys

from raytrain.cli import main

if __name__ == "__main__":
    main(["sweep", *sys.argv[1:]])
