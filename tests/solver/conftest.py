import pytest

from mhtl_cvx.solver import plan


@pytest.fixture
def only(monkeypatch):
    """Keeps the steps with these names or stages, and no fallback. `force` runs the last in any case."""

    def keep(*chosen, force=False):
        for penalty, steps in plan.PLANS.items():
            kept = [step for step in steps if step.name in chosen or step.stage in chosen]
            if force and kept:
                kept[-1] = kept[-1]._replace(when=plan.always)
            monkeypatch.setitem(plan.PLANS, penalty, kept)

    return keep
