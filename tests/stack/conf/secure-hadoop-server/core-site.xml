<?xml version="1.0" encoding="UTF-8"?>
<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
  <xi:include href="$client_conf/core-site.xml"/>
  <property><name>hadoop.tmp.dir</name><value>$folder/secure-hdfs</value></property>
  <!-- The metastore makes folders in its caller's name. -->
  <property><name>hadoop.proxyuser.hive.hosts</name><value>127.0.0.1</value></property>
  <property><name>hadoop.proxyuser.hive.users</name><value>*</value></property>
  <!-- The users have no accounts on this machine. -->
  <property><name>hadoop.security.group.mapping</name><value>org.apache.hadoop.security.NullGroupsMapping</value></property>
</configuration>
