from django.urls import include, path

from console.views.review import bulk, deciding, editing, operations, page, queue, together

app_name = "review"

_of_an_action = [
    path("", deciding.review, name="action"),
    path("live/", page.live, name="live"),
    path("thread/", together.together, name="together"),
    path("thread/live/", together.live, name="together_live"),
    path("next/", page.skip, name="skip"),
    path("outcome/", page.outcome, name="outcome"),
    path("document/", operations.document, name="document"),
    path("amend/", deciding.amend, name="amend"),
    path("edit/", editing.edit, name="edit"),
    path("claim/", operations.claim_for_me, name="claim"),
    path("release/", operations.release, name="release"),
    path("assign/", operations.assign, name="assign"),
    path("note/", operations.note, name="note"),
    path("refresh/", operations.refresh, name="refresh"),
    path("stop/", operations.stop, name="stop"),
    path("undo/", operations.undo, name="undo"),
    path("look-up/", operations.look_up, name="look_up"),
    path("settle/", operations.settle, name="settle"),
    path("acknowledge/", operations.acknowledge, name="acknowledge"),
]

urlpatterns = [
    path("", queue.queue, name="queue"),
    path("next/", page.first, name="first"),
    path("bulk/", bulk.bulk, name="bulk"),
    path("actions/<str:action_id>/", include(_of_an_action)),
]
