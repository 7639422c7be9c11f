{# One suite, with all that Ant's schema requires. The last case fails if the check is not complete. #}
<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="clew check" hostname="localhost" time="0" timestamp="{{ now.strftime('%Y-%m-%dT%H:%M:%S') }}"
    tests="{{ findings|length + 1 }}" failures="{{ findings|length }}" errors="{{ 1 if unfinished else 0 }}">
  <properties/>
{% for fault, lines in findings %}
  <testcase classname="links" name="{{ lines[0] }}" time="0">
    <failure type="broken" message="{{ fault.reason }}">
{% for line in lines %}{{ line }}
{% endfor %}
    </failure>
  </testcase>
{% endfor %}
  <testcase classname="links" name="The check is complete" time="0">
{% if unfinished %}
    <error type="incomplete" message="{{ unfinished|join(' ') }}"/>
{% endif %}
  </testcase>
  <system-out>
{% for line in notes %}{{ line }}
{% endfor %}
  </system-out>
  <system-err/>
</testsuite>
