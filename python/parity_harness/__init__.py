"""A mock of the LLM APIs for Python tests.

Under pytest, ask for the `parity` fixture. Anywhere else, call `start_mock`.
"""

from ._journal import Message, Request
from ._server import ParityError
from ._session import ParityWarning, Session, start_mock

__all__ = ["Message", "ParityError", "ParityWarning", "Request", "Session", "start_mock"]
