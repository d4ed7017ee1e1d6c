from django.urls import path

from console.views.drafting import entries, operations, overview, proposals, text

app_name = "drafting"

urlpatterns = [
    path("draft/", overview.index, name="draft"),
    path("draft/discard/", overview.discard, name="discard"),
    path("draft/update/", overview.bring_up_to_date, name="update"),
    path("draft/rules/new/", entries.rule, name="new_rule"),
    path("draft/checks/new/", entries.check, name="new_check"),
    path("draft/rules/<int:position>/", entries.rule, name="rule"),
    path("draft/budgets/new/", entries.budget, name="new_budget"),
    path("draft/budgets/<int:position>/", entries.budget, name="budget"),
    path("draft/limits/<str:role>/", entries.limit, name="limit"),
    path("draft/tools/<str:connector>/", operations.index, name="operations"),
    path("draft/text/", text.edit, name="text"),
    path("draft/review/", proposals.review, name="review"),
    path("proposals/", proposals.index, name="proposals"),
    path("proposals/<int:proposal_id>/", proposals.detail, name="proposal"),
    path("proposals/<int:proposal_id>/answer/", proposals.answer, name="answer"),
    path("proposals/<int:proposal_id>/again/", overview.redraft, name="redraft"),
    path("proposals/<int:proposal_id>/text/", text.of_proposal, name="proposal_text"),
    path("<int:number>/again/", overview.restore, name="restore"),
    path("<int:number>/text/", text.of_version, name="version_text"),
]
