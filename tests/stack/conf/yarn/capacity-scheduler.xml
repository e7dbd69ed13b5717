<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>default</value></property>
  <property><name>yarn.scheduler.capacity.root.default.capacity</name><value>100</value></property>
  <!-- Two jobs at once; more masters would leave their tasks no room. -->
  <property><name>yarn.scheduler.capacity.maximum-am-resource-percent</name><value>0.4</value></property>
</configuration>
