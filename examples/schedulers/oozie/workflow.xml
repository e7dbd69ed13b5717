<?xml version="1.0" encoding="UTF-8"?>
<workflow-app xmlns="uri:oozie:workflow:1.0" name="load-eventdata">
    <start to="load"/>

    <!-- With Kerberos, give the action an hcat credential, so that it has a token for the metastore too. -->
    <action name="load">
        <shell xmlns="uri:oozie:shell-action:1.0">
            <resource-manager>${resourceManager}</resource-manager>
            <name-node>${nameNode}</name-node>
            <exec>beekeep</exec>
            <argument>load</argument>
            <argument>--brokers=${brokers}</argument>
            <argument>--topic=eventdata</argument>
            <argument>--metastore=${metastore}</argument>
            <!-- Without Kerberos, the container runs as YARN's user. -->
            <env-var>HADOOP_USER_NAME=${wf:user()}</env-var>
            <file>beekeep#beekeep</file>
        </shell>
        <ok to="end"/>
        <error to="failed"/>
    </action>

    <!-- Oozie does not tell 75 from other failures. The next run loads what this one left. -->
    <kill name="failed">
        <message>beekeep failed; the cause and exit status are in the log of ${wf:actionExternalId('load')}</message>
    </kill>
    <end name="end"/>
</workflow-app>
