"""Chromium's command line: no network, and no process that a page does not need."""

import sys

# The last --disable-features replaces the others, so Playwright's list is repeated here.
_OFF_IN_PLAYWRIGHT = (
    "AimEnabled",
    "AvoidCorsURLLoaderRestartOnRedirect",
    "AvoidUnnecessaryBeforeUnloadCheckSync",
    "DestroyProfileOnBrowserClose",
    "HttpsFirstBalancedModeAutoEnable",
    "HttpsUpgrades",
    "LensOverlay",
    "MediaRouter",
    "NetworkTimeServiceQuerying",
    "OptimizationHints",
    "PaintHolding",
    "PreconnectToSearch",
    "SuppressFullscreenFromUnfocusedView",
    "TcpPortRandomizationWin",
    "ThirdPartyStoragePartitioning",
    "Translate",
    "msEdgeUpdateLaunchServicesPreferredVersion",
    "msForceBrowserSignIn",
)
# Even headless, each window draws its toolbar and address bar as web pages, and a renderer is kept in reserve.
_UNUSED = (
    "InitialWebUI",
    "PreloadTopChromeWebUI",
    "SpareRendererForSitePerProcess",
    "WebUIOmniboxAimPopup",
    "WebUIOmniboxFullPopup",
    "WebUIOmniboxPopup",
    "WebUIReloadButton",
)
# These build a new frame, and its compositor, for each page of a site. Other sites still get other processes.
_FRESH_FRAMES = ("ProactivelySwapBrowsingInstance", "RenderDocument")
ARGUMENTS = (
    # No name or address resolves, so whatever is not intercepted (a WebSocket, a prefetch, an update) goes nowhere.
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--blink-settings=imagesEnabled=false",
    "--disable-gpu",
    "--js-flags=--max-old-space-size=1024",
    f"--disable-features={','.join(_OFF_IN_PLAYWRIGHT + _UNUSED + _FRESH_FRAMES)}",
    # On Linux the network service has no sandbox to lose. The zygotes stay, as the renderers' sandbox needs them.
    *(["--enable-features=NetworkServiceInProcess2"] if sys.platform == "linux" else []),
)
