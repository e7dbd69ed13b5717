<?xml version="1.0" encoding="UTF-8"?>
<!-- What Hive 4's metastore needs besides, to serve HTTP. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>beekeep.stack</groupId>
  <artifactId>hive4-http</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.pac4j</groupId><artifactId>pac4j-core</artifactId><version>4.5.8</version>
      <exclusions>
        <exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
  </dependencies>
</project>
