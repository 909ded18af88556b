"""Every topic that a mirror has routes for."""

from warcsieve.dashboard.chores import Chores
from warcsieve.dashboard.mirror import Topic
from warcsieve.dashboard.routes.exports import ExportRoutes
from warcsieve.dashboard.routes.history import HistoryRoutes
from warcsieve.dashboard.routes.reading import ReadingRoutes
from warcsieve.dashboard.routes.rules import RuleRoutes
from warcsieve.dashboard.routes.running import RunRoutes
from warcsieve.dashboard.routes.search import SearchRoutes
from warcsieve.dashboard.routes.traffic import TrafficRoutes
from warcsieve.dashboard.routes.upkeep import UpkeepRoutes

TOPICS: tuple[type[Topic], ...] = (
    RunRoutes,
    TrafficRoutes,
    RuleRoutes,
    SearchRoutes,
    HistoryRoutes,
    ReadingRoutes,
    Chores,
    ExportRoutes,
    UpkeepRoutes,
)
