# Leaves out video: files, and the playlists and segments of streams.
rules: |
  # By name, which costs no request. `.ts` is left to its type, since it is also TypeScript.
  -*.mp4 -*.m4v -*.webm -*.mkv -*.mov -*.avi -*.wmv -*.flv -*.ogv -*.mpg -*.mpeg -*.3gp
  -*.m3u8 -*.mpd -*.m4s -*.m2ts
  -*.googlevideo.com/*
  # By type, for video behind any other URL.
  -mime:video/* -mime:application/*mpegurl -mime:application/dash+xml
  -mime:application/vnd.yt-ump
