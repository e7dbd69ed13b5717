<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  $settings
  <property><name>hive.execution.engine</name><value>$engine</value></property>
  <property><name>hadoop.tmp.dir</name><value>$scratch/hadoop</value></property>
  <property><name>hive.exec.scratchdir</name><value>$file_system$scratch/hive</value></property>
  <!-- Under Kerberos, jobs ask for tokens and must name someone to renew them, though there is no YARN. -->
  <property><name>yarn.resourcemanager.principal</name><value>yarn</value></property>
  <!-- By default Hive keeps the S3 keys from its own tasks. -->
  <property><name>hive.conf.hidden.list</name><value>javax.jdo.option.ConnectionPassword</value></property>
  <!-- Answers must come from the files: tests compare them with the statistics. -->
  <property><name>hive.compute.query.using.stats</name><value>false</value></property>
  <property><name>hive.query.results.cache.enabled</name><value>false</value></property>
  <!-- MapReduce inside this JVM, for Hive 2.3 and 3.1. -->
  <property><name>mapreduce.framework.name</name><value>local</value></property>
  <property><name>mapreduce.jobtracker.staging.root.dir</name><value>$scratch/staging</value></property>
  <property><name>hive.exec.submit.local.task.via.child</name><value>false</value></property>
  <property><name>hive.exec.counters.pull.interval</name><value>50</value></property>
  <!-- Tez inside this JVM, for Hive 4. With more than one task at a time it silently loses rows. -->
  <property><name>tez.local.mode</name><value>true</value></property>
  <property><name>tez.local.mode.without.network</name><value>true</value></property>
  <property><name>tez.am.inline.task.execution.max-tasks</name><value>1</value></property>
  <property><name>tez.runtime.optimize.local.fetch</name><value>true</value></property>
  <property><name>tez.ignore.lib.uris</name><value>true</value></property>
  <property><name>tez.staging-dir</name><value>$scratch/tez</value></property>
  <property><name>hive.user.install.directory</name><value>$scratch/user</value></property>
</configuration>
