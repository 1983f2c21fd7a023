"""OAuth logins to mounted servers. The SDK runs the flow, and refreshes the tokens in a store private to the user."""

from collections.abc import Awaitable, Callable

import httpx2
from mcp.client.oauth import (
    FileOAuthStore,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    UserAuth,
    authorize_in_browser,
)

from packhost.errors import PackhostError
from packhost.folders import state_folder
from packhost.packs.mounted.settings import UrlSettings


async def stored_login(namespace: str, settings: UrlSettings) -> httpx2.Auth | None:
    """Return the saved login for a server, or None if the user never logged in. This never opens a browser."""
    if settings.has_authorization or not (state_folder() / "oauth").exists():
        return None
    auth = _auth(namespace, settings)
    return auth if (await auth.status()).state != "not_authorized" else None


async def log_in(namespace: str, settings: UrlSettings, open_url: Callable[[str], Awaitable[object]] | None) -> None:
    try:
        await authorize_in_browser(_auth(namespace, settings), open_url=open_url)
    except OAuthError as error:
        must_register = isinstance(error, PreRegistrationRequiredError)
        hint = " Register a client with it, and set oauth_client." if must_register else ""
        raise PackhostError(f"The login to {settings.shown_url} failed: {error}.{hint}") from None


async def log_out(namespace: str, settings: UrlSettings) -> None:
    await _auth(namespace, settings).delete_tokens()


def _auth(namespace: str, settings: UrlSettings) -> UserAuth:
    client = settings.oauth_client
    server = ServerSettings(
        client=RegisteredClient(**client.model_dump(exclude={"redirect_uri"})) if client else None,
        redirect_uri=client.redirect_uri if client else None,
        allow_fixed_redirect_uri=bool(client and client.redirect_uri),
        scopes=settings.scopes,
    )
    store = FileOAuthStore(state_folder() / "oauth", encryption_key=None)
    app = OAuthApp("packhost", store=store, server_settings={settings.url: server})
    # By namespace too, so that one server can be mounted twice, for two accounts.
    return app.auth(settings.url, user_id="local", account=namespace)
