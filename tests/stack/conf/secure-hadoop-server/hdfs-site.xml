<?xml version="1.0" encoding="UTF-8"?>
<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
  <xi:include href="$client_conf/hdfs-site.xml"/>
  <property><name>dfs.namenode.kerberos.principal</name><value>$principal</value></property>
  <property><name>dfs.namenode.keytab.file</name><value>$keytab</value></property>
  <property><name>dfs.datanode.kerberos.principal</name><value>$principal</value></property>
  <property><name>dfs.datanode.keytab.file</name><value>$keytab</value></property>
  <property><name>dfs.encrypt.data.transfer.cipher.suites</name><value>AES/CTR/NoPadding</value></property>
  <!-- Otherwise the DataNode insists on HTTPS or on ports below 1024. -->
  <property><name>ignore.secure.ports.for.testing</name><value>true</value></property>

  <property><name>dfs.namenode.http-address.secure.nn1</name><value>localhost:$secure_nn1_http</value></property>
  <property><name>dfs.namenode.http-address.secure.nn2</name><value>localhost:$secure_nn2_http</value></property>
  <property><name>dfs.datanode.hostname</name><value>localhost</value></property>
  <property><name>dfs.datanode.address</name><value>127.0.0.1:$secure_datanode</value></property>
  <property><name>dfs.datanode.ipc.address</name><value>127.0.0.1:$secure_datanode_ipc</value></property>
  <property><name>dfs.datanode.http.address</name><value>127.0.0.1:$secure_datanode_http</value></property>

  <!-- A shared folder stands in for JournalNodes, and a NameNode that does not answer is taken for stopped. -->
  <property><name>dfs.namenode.name.dir.secure.nn1</name><value>file://$folder/secure-hdfs/nn1</value></property>
  <property><name>dfs.namenode.name.dir.secure.nn2</name><value>file://$folder/secure-hdfs/nn2</value></property>
  <property><name>dfs.namenode.shared.edits.dir</name><value>file://$folder/secure-hdfs/edits</value></property>
  <property><name>dfs.ha.fencing.methods</name><value>shell(true)</value></property>
  <property><name>dfs.ha.standby.checkpoints</name><value>false</value></property>

  <!-- Take writes as soon as the DataNode has reported, and no sooner. -->
  <property><name>dfs.namenode.safemode.min.datanodes</name><value>1</value></property>
  <property><name>dfs.namenode.safemode.extension</name><value>0</value></property>
  <property><name>dfs.heartbeat.interval</name><value>1</value></property>
  <!-- With one DataNode there is nowhere else to send a block. -->
  <property><name>dfs.namenode.redundancy.considerLoad</name><value>false</value></property>
</configuration>
