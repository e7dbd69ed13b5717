<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>dfs.nameservices</name><value>secure</value></property>
  <property><name>dfs.ha.namenodes.secure</name><value>nn1,nn2</value></property>
  <property><name>dfs.namenode.rpc-address.secure.nn1</name><value>localhost:$secure_nn1</value></property>
  <property><name>dfs.namenode.rpc-address.secure.nn2</name><value>localhost:$secure_nn2</value></property>
  <property><name>dfs.client.failover.proxy.provider.secure</name><value>org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider</value></property>
  <property><name>dfs.namenode.kerberos.principal</name><value>hdfs/_HOST@$realm</value></property>
  <property><name>dfs.datanode.kerberos.principal</name><value>hdfs/_HOST@$realm</value></property>
  <property><name>dfs.block.access.token.enable</name><value>true</value></property>
  <property><name>dfs.replication</name><value>1</value></property>
  $data_transfer_protection
</configuration>
