<?xml version="1.0" encoding="UTF-8"?>
<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="load-eventdata-hourly"
                 frequency="${coord:hours(1)}" start="${start}" end="${end}" timezone="UTC">
    <controls>
        <concurrency>1</concurrency>
        <!-- One load takes all that is new, so missed hours need no runs. -->
        <execution>LAST_ONLY</execution>
    </controls>
    <action>
        <workflow>
            <app-path>${application}</app-path>
        </workflow>
    </action>
</coordinator-app>
