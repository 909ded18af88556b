# Keeps documents (PDF, office files, e-books, text, data) and the styled pages that lead to them.
# Images, media, fonts, scripts, archives and programs are left out.
rules: |
  # By name, which costs no request. Scripts are left to their type, as a page may be /wiki/Node.js.
  -*.jpg -*.jpeg -*.png -*.gif -*.webp -*.avif -*.svg -*.ico -*.bmp
  -*.mp4 -*.webm -*.mkv -*.mov -*.avi -*.mp3 -*.ogg -*.wav -*.flac -*.m4a
  -*.woff -*.woff2 -*.ttf -*.otf -*.eot -*.wasm
  -*.zip -*.tar.gz -*.tgz -*.bz2 -*.xz -*.7z -*.rar -*.tar
  -*.iso -*.dmg -*.exe -*.msi -*.deb -*.rpm -*.apk
  # By type. Unlisted ones stay, since servers often send documents as application/octet-stream.
  -mime:image/* -mime:audio/* -mime:video/* -mime:font/* -mime:*/*javascript
  -mime:application/zip -mime:application/wasm
