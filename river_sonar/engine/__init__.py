"""The compiled engine: the paper's detector, baselines, the fitted score, alarms and health."""

import importlib.util

if importlib.util.find_spec(f"{__name__}.floats") is None:
    raise ImportError(
        f"river-sonar's engine has not been compiled in {__path__[0]}. To work inside a checkout, "
        "run: pip install -e ."
    )
