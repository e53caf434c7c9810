import pytest

from mhtl_cvx.solver import plan


@pytest.fixture
def only(monkeypatch):
    """Keeps the steps with these names or stages, and no fallback. `force` runs the last in any case."""

    def keep(*chosen, force=False):
        kept = [step for step in plan.PLAN if step.name in chosen or step.stage in chosen]
        if force:
            kept[-1] = kept[-1]._replace(when=lambda _: True)
        monkeypatch.setattr(plan, "PLAN", kept)

    return keep
