"""One exchange's life, from verdict to archive. The only way in for traffic."""

from warcsieve.capture.recorder import Outcome, Recorder, Recording
from warcsieve.capture.tally import Tally
from warcsieve.capture.tickets import TICKET_HEADER, Ticket, Tickets

__all__ = ["TICKET_HEADER", "Outcome", "Recorder", "Recording", "Tally", "Ticket", "Tickets"]
