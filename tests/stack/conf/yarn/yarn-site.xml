<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>yarn.resourcemanager.hostname</name><value>127.0.0.1</value></property>
  <property><name>yarn.resourcemanager.address</name><value>127.0.0.1:$resourcemanager</value></property>
  <property><name>yarn.resourcemanager.admin.address</name><value>127.0.0.1:$resourcemanager_admin</value></property>
  <property><name>yarn.resourcemanager.scheduler.address</name><value>127.0.0.1:$resourcemanager_scheduler</value></property>
  <property><name>yarn.resourcemanager.resource-tracker.address</name><value>127.0.0.1:$resourcemanager_tracker</value></property>
  <property><name>yarn.resourcemanager.webapp.address</name><value>127.0.0.1:$resourcemanager_http</value></property>
  <property><name>yarn.nodemanager.hostname</name><value>127.0.0.1</value></property>
  <property><name>yarn.nodemanager.address</name><value>127.0.0.1:$nodemanager</value></property>
  <property><name>yarn.nodemanager.localizer.address</name><value>127.0.0.1:$nodemanager_localizer</value></property>
  <property><name>yarn.nodemanager.webapp.address</name><value>127.0.0.1:$nodemanager_http</value></property>
  <property><name>yarn.nodemanager.local-dirs</name><value>$folder/yarn/local</value></property>
  <property><name>yarn.nodemanager.log-dirs</name><value>$folder/yarn/logs</value></property>
  <property><name>yarn.nodemanager.aux-services</name><value>mapreduce_shuffle</value></property>
  <property><name>yarn.node-attribute.fs-store.root-dir</name><value>file://$folder/yarn/attributes</value></property>
  <!-- Room for one job's master and four tasks, whose real use of memory and disk is not policed. -->
  <property><name>yarn.nodemanager.resource.memory-mb</name><value>2560</value></property>
  <property><name>yarn.scheduler.minimum-allocation-mb</name><value>512</value></property>
  <property><name>yarn.nodemanager.pmem-check-enabled</name><value>false</value></property>
  <property><name>yarn.nodemanager.vmem-check-enabled</name><value>false</value></property>
  <property><name>yarn.nodemanager.disk-health-checker.enable</name><value>false</value></property>
  <!-- Shorter waits than a real cluster wants. -->
  <property><name>yarn.resourcemanager.nodemanagers.heartbeat-interval-ms</name><value>100</value></property>
  <property><name>yarn.resourcemanager.connect.retry-interval.ms</name><value>500</value></property>
  <property><name>yarn.resourcemanager.connect.max-wait.ms</name><value>60000</value></property>
</configuration>
