<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>hive.metastore.warehouse.dir</name><value>$warehouse</value></property>
  <property><name>metastore.thrift.bind.host</name><value>127.0.0.1</value></property>
  <property><name>hive.metastore.event.db.notification.api.auth</name><value>false</value></property>
  <!-- An embedded database, whose tables are made on first use. -->
  <property><name>javax.jdo.option.ConnectionURL</name><value>jdbc:derby:$folder/$name/derby;create=true</value></property>
  <property><name>datanucleus.schema.autoCreateAll</name><value>true</value></property>
  <property><name>hive.metastore.schema.verification</name><value>false</value></property>
  <!-- The default background tasks need the transaction tables, which are not made. -->
  <property><name>metastore.task.threads.always</name><value>org.apache.hadoop.hive.metastore.events.EventCleanerTask</value></property>
  $settings
</configuration>
