# Leaves out images over 100 KB, and keeps everything else.
# A rule cannot join a type to a size, so images are known by their extension.
rules: |
  # A size test alone would let anything follow the extension, as in www.gifts.example or
  # a.png.html. So each has two rules: one for the end of the URL, one for a query after it.
  -*.jpg*[]*[>100]     -*.jpg?*[>100]
  -*.jpeg*[]*[>100]    -*.jpeg?*[>100]
  -*.png*[]*[>100]     -*.png?*[>100]
  -*.gif*[]*[>100]     -*.gif?*[>100]
  -*.webp*[]*[>100]    -*.webp?*[>100]
  -*.avif*[]*[>100]    -*.avif?*[>100]
  -*.svg*[]*[>100]     -*.svg?*[>100]
  -*.bmp*[]*[>100]     -*.bmp?*[>100]
  -*.tif*[]*[>100]     -*.tif?*[>100]
  -*.tiff*[]*[>100]    -*.tiff?*[>100]
  -*.heic*[]*[>100]    -*.heic?*[>100]
  -*.jxl*[]*[>100]     -*.jxl?*[>100]
