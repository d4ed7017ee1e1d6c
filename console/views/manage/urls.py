from django.urls import path

from console.views.manage import (
    access_requests,
    agents,
    asking_permits,
    configuration,
    connections,
    health,
    people,
    profile,
    start,
    upstreams,
)

app_name = "manage"

urlpatterns = [
    path("start/", start.guide, name="start"),
    path("agents/", agents.index, name="agents"),
    path("agents/new/", agents.create, name="new_agent"),
    path("agents/<str:name>/edit/", agents.detail, name="agent"),
    path("agents/<str:name>/rotate/", agents.rotate, name="rotate_key"),
    path("agents/<str:name>/keys/<int:key_id>/revoke/", agents.revoke_one_key, name="revoke_key"),
    path("agents/<str:name>/revoke/", agents.revoke, name="revoke_agent"),
    path("agents/<str:name>/connections/", connections.of_agent, name="connections"),
    path("agents/<str:name>/connections/revoke/", connections.revoke, name="revoke_connection"),
    path("agents/<str:name>/permits/give/", connections.permit, name="give_permit"),
    path("agents/<str:name>/permits/withdraw/", connections.withdraw, name="withdraw_permit"),
    path("people/", people.index, name="people"),
    path("people/asking/", asking_permits.index, name="asking"),
    path("people/asking/withdraw/", asking_permits.withdraw, name="withdraw_asking"),
    path("people/invite/", people.invite, name="invite"),
    path("people/<int:person_id>/", people.detail, name="person"),
    path("people/<int:person_id>/deactivate/", people.deactivate, name="deactivate"),
    path("people/<int:person_id>/reactivate/", people.reactivate, name="reactivate"),
    path("people/<int:person_id>/reset/", people.reset, name="reset_sign_in"),
    path("people/requests/<int:request_id>/agree/", access_requests.agree, name="agree"),
    path("people/requests/<int:request_id>/decline/", access_requests.decline, name="decline"),
    path("configuration/", configuration.index, name="configuration"),
    path("configuration/<int:number>/", configuration.version, name="version"),
    path("configuration/upstreams/", upstreams.index, name="upstreams"),
    path("health/", health.index, name="health"),
    path("profile/", profile.index, name="profile"),
    path("profile/connections/", connections.mine, name="my_connections"),
    path("profile/connections/revoke/", connections.revoke_mine, name="revoke_my_connection"),
]
