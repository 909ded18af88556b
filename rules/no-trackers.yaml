# Leaves out the best-known analytics and advertising services. It is short, not complete.
rules: |
  # Each domain twice: by itself, and with any subdomain.
  -google-analytics.com      -*[name].google-analytics.com/*
  -analytics.google.com      -*[name].analytics.google.com/*
  -googletagmanager.com      -*[name].googletagmanager.com/*
  -googletagservices.com     -*[name].googletagservices.com/*
  -googlesyndication.com     -*[name].googlesyndication.com/*
  -googleadservices.com      -*[name].googleadservices.com/*
  -doubleclick.net           -*[name].doubleclick.net/*
  -connect.facebook.net      -*[name].connect.facebook.net/*
  -ads-twitter.com           -*[name].ads-twitter.com/*
  -bat.bing.com              -*[name].bat.bing.com/*
  -clarity.ms                -*[name].clarity.ms/*
  -ads.linkedin.com          -*[name].ads.linkedin.com/*
  -snap.licdn.com            -*[name].snap.licdn.com/*
  -analytics.tiktok.com      -*[name].analytics.tiktok.com/*
  -amazon-adsystem.com       -*[name].amazon-adsystem.com/*
  -adnxs.com                 -*[name].adnxs.com/*
  -adsrvr.org                -*[name].adsrvr.org/*
  -criteo.net                -*[name].criteo.net/*
  -rubiconproject.com        -*[name].rubiconproject.com/*
  -scorecardresearch.com     -*[name].scorecardresearch.com/*
  -quantserve.com            -*[name].quantserve.com/*
  -demdex.net                -*[name].demdex.net/*
  -omtrdc.net                -*[name].omtrdc.net/*
  -nr-data.net               -*[name].nr-data.net/*
  -cloudflareinsights.com    -*[name].cloudflareinsights.com/*
  -hs-analytics.net          -*[name].hs-analytics.net/*
  -mc.yandex.ru              -*[name].mc.yandex.ru/*
  -hm.baidu.com              -*[name].hm.baidu.com/*
  # Only the collectors of these, so that their own sites can still be archived.
  -static.hotjar.com -script.hotjar.com -cdn.segment.com -api.segment.io -cdn.mxpnl.com
  -api.mixpanel.com -cdn.taboola.com -widgets.outbrain.com -static.chartbeat.com
  -stats.wp.com -pixel.wp.com -www.facebook.com/tr -www.facebook.com/tr/*
  # Analytics that sites host themselves.
  -*/matomo.js -*/matomo.php -*/piwik.js -*/piwik.php -*/gtag/js -*/cdn-cgi/rum
