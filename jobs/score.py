"""`ray job submit -- python jobs/score.py MODEL PAIRS --out FILE` is `raytrain predict` on every CPU."""

import sys

from raytrain.cli import main

if __name__ == "__main__":
    main(["predict", "--workers=0", *sys.argv[1:]])
