from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SHELL


def test_no_page_says_that_a_manual_connector_answers_or_is_looked_up(world, bank, client):
    bank.transfer()
    reconcile(by=SHELL)
    client.force_login(world.admin)

    health = client.get("/manage/health/").text.partition("<h3>bank")[2].partition("<h3>")[0]
    assert "By hand" in health
    assert "Answering" not in health
    assert "seen to answer" not in health

    row = client.get("/reconciliation/").text.partition("<b>bank</b>")[2].partition("</tr>")[0]
    assert "nothing to compare" in row
    assert "looked up" not in row
