<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>pyboof</groupId>
  <artifactId>pyboof</artifactId>
  <version>${version}</version>
  <name>pyboof</name>
  <description>Off-heap tensors that DeepBoof, Arrow and Python share without copying</description>
  <licenses>
    <license><name>Apache-2.0</name></license>
  </licenses>
  <dependencies>
${dependencies}
  </dependencies>
</project>
