<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <!-- With keys, a provider and a region given, the SDK never asks a cloud's metadata service. -->
  <property><name>fs.s3a.aws.credentials.provider</name><value>org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider</value></property>
  <property><name>fs.s3a.access.key</name><value>test</value></property>
  <property><name>fs.s3a.secret.key</name><value>test-secret</value></property>
  <property><name>fs.s3a.endpoint.region</name><value>us-east-1</value></property>
  <property><name>fs.s3a.endpoint</name><value>http://127.0.0.1:$s3</value></property>
  <property><name>fs.s3a.path.style.access</name><value>true</value></property>
  <property><name>fs.s3a.connection.ssl.enabled</name><value>false</value></property>
  <property><name>fs.s3a.fast.upload.buffer</name><value>array</value></property>
  <!-- Fail in seconds, not minutes, when s3 is not running. -->
  <property><name>fs.s3a.attempts.maximum</name><value>2</value></property>
  <property><name>fs.s3a.retry.limit</name><value>2</value></property>
</configuration>
