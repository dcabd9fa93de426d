import pytest

from teqa_gui.services.analysis import AnalysisService
from teqa_gui.services.session import Session
from tests.event_loop import EventLoop


@pytest.fixture
def loop():
    return EventLoop()


@pytest.fixture
def session(loop):
    session = Session(loop.jobs, loop.errors.append)
    yield session
    session.close()
    loop.jobs.shutdown()
    assert not loop.errors


@pytest.fixture
def analysis_service(session):
    service = AnalysisService(session)
    yield service
    service.close()
