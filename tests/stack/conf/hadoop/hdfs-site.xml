<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>dfs.replication</name><value>1</value></property>
  <property><name>dfs.namenode.http-address</name><value>127.0.0.1:$namenode_http</value></property>
  <property><name>dfs.datanode.hostname</name><value>127.0.0.1</value></property>
  <property><name>dfs.datanode.address</name><value>127.0.0.1:$datanode</value></property>
  <property><name>dfs.datanode.ipc.address</name><value>127.0.0.1:$datanode_ipc</value></property>
  <property><name>dfs.datanode.http.address</name><value>127.0.0.1:$datanode_http</value></property>
  <!-- Take writes as soon as the DataNode has reported, and no sooner. -->
  <property><name>dfs.namenode.safemode.min.datanodes</name><value>1</value></property>
  <property><name>dfs.namenode.safemode.extension</name><value>0</value></property>
  <property><name>dfs.heartbeat.interval</name><value>1</value></property>
  <!-- With one DataNode there is nowhere else to send a block. -->
  <property><name>dfs.namenode.redundancy.considerLoad</name><value>false</value></property>
</configuration>
