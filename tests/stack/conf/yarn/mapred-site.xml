<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>mapreduce.framework.name</name><value>yarn</value></property>
  <property><name>mapreduce.application.classpath</name><value>$libraries</value></property>
  <property><name>mapreduce.shuffle.port</name><value>$nodemanager_shuffle</value></property>
  <property><name>yarn.app.mapreduce.am.staging-dir</name><value>/yarn</value></property>
  <!-- A client that misses the end of its job learns the outcome here; without it, a failure can pass for success. -->
  <property><name>mapreduce.jobhistory.address</name><value>127.0.0.1:$history</value></property>
  <property><name>mapreduce.jobhistory.admin.address</name><value>127.0.0.1:$history_admin</value></property>
  <property><name>mapreduce.jobhistory.webapp.address</name><value>127.0.0.1:$history_http</value></property>
  <!-- A job's master has no setting for its address. -->
  <property><name>yarn.app.mapreduce.am.admin.user.env</name><value>LD_PRELOAD=$loopback_library</value></property>
  <!-- Small JVMs. The admin options stay in force when a job sets options of its own. -->
  <property><name>yarn.app.mapreduce.am.resource.mb</name><value>512</value></property>
  <property><name>yarn.app.mapreduce.am.command-opts</name><value>-Xmx384m</value></property>
  <property><name>yarn.app.mapreduce.am.admin-command-opts</name><value>$java_options</value></property>
  <property><name>mapreduce.map.memory.mb</name><value>512</value></property>
  <property><name>mapreduce.admin.map.child.java.opts</name><value>$java_options</value></property>
  <property><name>mapreduce.reduce.memory.mb</name><value>512</value></property>
  <property><name>mapreduce.admin.reduce.child.java.opts</name><value>$java_options</value></property>
  <!-- Shorter waits than a real cluster wants. -->
  <property><name>yarn.app.mapreduce.am.scheduler.heartbeat.interval-ms</name><value>100</value></property>
  <property><name>mapreduce.client.progressmonitor.pollinterval</name><value>250</value></property>
</configuration>
