"""What an agent may say to Chromium. A command that is not listed here is refused."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foreclick_client.browser.pipe import Message
from foreclick_gate.errors import Refused

# They reach no further than a script in the page does.
_WHOLE_DOMAINS = {
    *("Accessibility", "Animation", "CSS", "Console", "DOMDebugger", "DOMSnapshot", "DOMStorage"),
    *("Debugger", "Emulation", "IndexedDB", "Inspector", "Log", "Overlay", "Performance"),
    *("PerformanceTimeline", "Profiler", "Runtime", "Schema", "WebMCP"),
}
_LISTED = {
    "Browser": """cancelDownload getVersion getWindowBounds getWindowForTarget grantPermissions
        resetPermissions setContentsSize setDownloadBehavior setPermission setWindowBounds""",
    "DOM": """collectClassNamesFromSubtree copyTo describeNode disable discardSearchResults enable
        focus getAttributes getBoxModel getContentQuads getDocument getFlattenedDocument
        getFrameOwner getNodeForLocation getNodesForSubtreeByStyle getOuterHTML getSearchResults
        getTopLayerElements hideHighlight highlightNode highlightRect moveTo performSearch
        pushNodeByPathToFrontend pushNodesByBackendIdsToFrontend querySelector querySelectorAll
        removeAttribute removeNode requestChildNodes requestNode resolveNode scrollIntoViewIfNeeded
        setAttributeValue setAttributesAsText setFileInputFiles setInspectedNode setNodeName
        setNodeValue setOuterHTML""",
    "Fetch": "continueRequest continueWithAuth disable enable failRequest getResponseBody",
    "IO": "close read resolveBlob",
    "Input": """cancelDragging dispatchDragEvent dispatchKeyEvent dispatchMouseEvent
        dispatchTouchEvent emulateTouchFromMouseEvent imeSetComposition insertText
        setIgnoreInputEvents setInterceptDrags synthesizePinchGesture synthesizeScrollGesture
        synthesizeTapGesture""",
    "Network": """clearBrowserCache clearBrowserCookies deleteCookies disable
        emulateNetworkConditions emulateNetworkConditionsByRule enable getAllCookies getCookies
        getRequestPostData getResponseBody overrideNetworkState setBlockedURLs
        setBypassServiceWorker setCacheDisabled setCookie setCookies setExtraHTTPHeaders
        setUserAgentOverride""",
    "Page": """addScriptToEvaluateOnNewDocument bringToFront captureScreenshot captureSnapshot close
        createIsolatedWorld disable enable getFrameTree getLayoutMetrics getNavigationHistory
        getResourceContent getResourceTree handleJavaScriptDialog navigate navigateToHistoryEntry
        printToPDF reload removeScriptToEvaluateOnNewDocument resetNavigationHistory
        screencastFrameAck setBypassCSP setDocumentContent setDownloadBehavior setFontFamilies
        setFontSizes setInterceptFileChooserDialog setLifecycleEventsEnabled setWebLifecycleState
        startScreencast stopLoading stopScreencast""",
    "Security": "disable enable setIgnoreCertificateErrors",
    "Storage": "clearCookies clearDataForOrigin getCookies getStorageKeyForFrame setCookies",
    "Target": """activateTarget attachToBrowserTarget attachToTarget closeTarget
        createBrowserContext createTarget detachFromTarget disposeBrowserContext getBrowserContexts
        getTargetInfo getTargets setAutoAttach setDiscoverTargets""",
}
_COMMANDS = {f"{domain}.{name}" for domain, names in _LISTED.items() for name in names.split()}
# Clients send these by habit. They are told yes, and Chromium is not told: its reports of
# issues quote cookies, and a page that is prerendered would be opened unseen.
IGNORED = {"Audits.enable", "Audits.disable", "Page.setPrerenderingAllowed"}

_OPENS = re.compile(
    r"https?://|data:|blob:(https?://|null/)|about:(blank|srcdoc)([?#]|\Z)|\Z", re.I
)
_LOCAL = re.compile(r"(?i)\b(file|filesystem|chrome[\w-]*|devtools|view-source):")
# With these, a request for a picture could be another one, which the gate would not see.
_REDIRECTING_HEADER = re.compile(r"(?i)host|.*(method|override|original-ur[il]|rewrite-url).*")
_PERMISSIONS = {"clipboardReadWrite", "clipboardSanitizedWrite", "geolocation", "notifications"}
_PERMISSIONS |= {"clipboard-read", "clipboard-write"}


def may_open(url: str) -> bool:
    return bool(_OPENS.match(url))


def may_show(url: str) -> bool:
    return may_open(url) or url == "chrome-error://chromewebdata/"


@dataclass(frozen=True)
class Files:
    downloads: Path
    # The folder from which the agent may upload, and in which it may choose where downloads go.
    shared: Path | None = None

    def inside(self, path: Any) -> str | None:
        found = Path(path).resolve()
        return str(found) if self.shared and found.is_relative_to(self.shared) else None


def checked(method: str, params: Message, files: Files) -> Message:
    """The parameters to send on. Raises `Refused`."""
    if method not in _COMMANDS and method.partition(".")[0] not in _WHOLE_DOMAINS:
        raise Refused("it could go round the gate, or is not known to be harmless")
    match method:
        case "Page.navigate" | "Target.createTarget" if not may_open(params.get("url", "")):
            raise Refused("only http:, https:, data: and about:blank addresses may be opened")
        case "Target.createBrowserContext":
            if any(value for name, value in params.items() if name != "disposeOnDetach"):
                raise Refused("a context may have no proxy or network access of its own")
        case "Target.attachToTarget" | "Target.setAutoAttach":
            if params.get("autoAttach", True) and params.get("flatten") is not True:
                raise Refused("sessions must be flat. Pass flatten: true")
        case "Fetch.continueRequest" if params.keys() - {"requestId", "interceptResponse"}:
            raise Refused("a request may be watched or failed, but not changed")
        case "Security.setIgnoreCertificateErrors" if params.get("ignore") is not False:
            raise Refused("certificates are always checked")
        case "Network.setExtraHTTPHeaders":
            if any(map(_REDIRECTING_HEADER.fullmatch, params.get("headers", ()))):
                raise Refused("a header may not change a request's method or address")
        case "Browser.grantPermissions":
            return params | {"permissions": [p for p in params["permissions"] if p in _PERMISSIONS]}
        case "Browser.setPermission" if params["permission"]["name"] not in _PERMISSIONS:
            return params | {"setting": "denied"}
        case "Browser.setDownloadBehavior" | "Page.setDownloadBehavior":
            chosen = params.get("downloadPath") and files.inside(params["downloadPath"])
            return params | {"downloadPath": chosen or str(files.downloads)}
        case "DOM.setFileInputFiles":
            return params | {"files": _uploads(params["files"], files)}
        case "Input.dispatchDragEvent":
            data = params["data"]
            if any(_LOCAL.search(re.sub(r"[\t\r\n]", "", item["data"])) for item in data["items"]):
                raise Refused("the address of a file or of Chromium's own page may not be dropped")
            if data.get("files"):
                return params | {"data": data | {"files": _uploads(data["files"], files)}}
    return params


def _uploads(paths: list[Any], files: Files) -> list[str]:
    found = [files.inside(path) for path in paths]
    # A folder may hold links that lead out of it.
    if not all(path and Path(path).is_file() for path in found):
        raise Refused("only files in the folder given as --files may be uploaded")
    return list(map(str, found))
