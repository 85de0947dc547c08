"""Makes the checkout importable as a collection, also for the helpers that run without pytest."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / ".collections"))
