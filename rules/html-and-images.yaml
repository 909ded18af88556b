# Keeps pages and images, with the style sheets and fonts that they need to look right.
# Scripts, media, documents and downloads are left out.
rules: |
  # By name, which costs no request. Scripts are left to their type, as a page may be /wiki/Node.js.
  -*.mp4 -*.webm -*.mkv -*.mov -*.avi -*.mp3 -*.ogg -*.wav -*.flac -*.m4a
  -*.pdf -*.doc -*.docx -*.xls -*.xlsx -*.ppt -*.pptx -*.epub
  -*.zip -*.gz -*.tgz -*.bz2 -*.xz -*.7z -*.rar -*.tar -*.iso -*.dmg -*.exe -*.msi -*.deb -*.rpm
  # By type. There is no `-mime:*/* +mime:image/*`, which would undo what another preset refuses.
  -mime:application/* -mime:text/* -mime:audio/* -mime:video/* -mime:model/*
  -mime:message/* -mime:multipart/*
  +mime:text/html +mime:application/xhtml+xml +mime:text/css
  +mime:application/font-* +mime:application/x-font-* +mime:application/vnd.ms-fontobject
