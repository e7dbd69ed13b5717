<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://127.0.0.1:$namenode</value></property>
  <property><name>hadoop.tmp.dir</name><value>$folder/hdfs</value></property>
</configuration>
