<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>hive.metastore.warehouse.dir</name><value>$warehouse</value></property>
  <property><name>metastore.thrift.bind.host</name><value>127.0.0.1</value></property>
  <property><name>hive.metastore.event.db.notification.api.auth</name><value>false</value></property>
  <!-- The default background tasks need the transaction tables, which Derby lacks. -->
  <property><name>metastore.task.threads.always</name><value>org.apache.hadoop.hive.metastore.events.EventCleanerTask</value></property>
  $settings
</configuration>
