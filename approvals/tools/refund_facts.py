from approvals.tools.refunds import RefundFacts

__all__ = ["RefundFacts"]
