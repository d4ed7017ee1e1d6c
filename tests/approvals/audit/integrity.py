from approvals.audit.live import verify_log
from approvals.audit.sealing import seal


def integrity_problem():
    seal()
    return verify_log().problem
