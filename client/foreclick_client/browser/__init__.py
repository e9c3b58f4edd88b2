"""`foreclick-browser`: a Chromium behind the gate, for any agent that takes a DevTools address."""
