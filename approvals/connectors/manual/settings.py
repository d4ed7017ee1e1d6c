from datetime import timedelta

from approvals.connectors.protocol import Call, Connector, NotSent, Outcome
from approvals.connectors.settings import ByHand, ConnectorSettings
from approvals.values.durations import Duration


class ManualConnector(Connector):
    """It knows nothing and sends nothing. Facts come from other connectors' reads."""

    def execute(self, call: Call) -> Outcome:
        raise NotSent("Only a person can carry this out.")


class ManualSettings(ConnectorSettings):
    """It has no resend window, since a person who does it twice pays twice."""

    take_within: Duration = timedelta(hours=8)
    finish_within: Duration = timedelta(hours=1)

    def connect(self) -> ManualConnector:
        return ManualConnector()

    @property
    def by_hand(self) -> ByHand:
        return ByHand(self.take_within, self.finish_within)
