# Keeps a crawl out of links that log it out, or that lead to endless views of the same content.
rules: |
  # Logout links. A crawl avoids these by itself; as rules they hold in the proxy too.
  -*/logout -*/logout/* -*/logout.php -*/logout.asp -*/logout.aspx -*/logout.jsp -*/logout.do
  -*/log-out -*/log_out -*/logoff -*/signout -*/signout/* -*/sign-out -*/sign_out
  -*?*action=logout* -*?*mode=logout* -*?logout -*?logout=*

  # Calendars, which always have a next month. The calendar's first page stays.
  -*/calendar*[path]?*month=* -*/calendar*[path]?*year=* -*/calendar*[path]?*date=*
  -*/calendar*[path]?*day=* -*/calendar*[path]?*week=*
  -*/calendar/*(1,2)*(0-9)*(0-9)*(0-9)* -*/calendar/month/* -*/calendar/week/* -*/calendar/day/*
  -*?*month=*&year=* -*?*year=*&month=* -*?*tribe-bar-date=* -**(?,&)ical=1

  # Wikis: edit forms, histories, old revisions and differences.
  -**(?,&)action=edit* -**(?,&)veaction=edit* -**(?,&)action=history* -**(?,&)action=info
  -**(?,&)action=diff* -**(?,&)oldid=* -**(?,&)diff=* -**(?,&)printable=yes*
  -**(?,&)do=edit* -**(?,&)do=revisions* -**(?,&)do=diff* -**(?,&)do=backlink*
  -**(/,=)Special:* -**(/,=)Special%3A*

  # A reply form for each comment, and actions on a shopping cart.
  -**(?,&)replytocom=* -**(?,&)add-to-cart=*
