<?xml version="1.0" encoding="UTF-8"?>
<!-- Camunda's POMs name more repositories, but Maven Central has all that is needed. Your own settings come first. -->
<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0">
  <mirrors>
    <mirror>
      <id>central-only</id>
      <mirrorOf>*,!central</mirrorOf>
      <url>https://repo.maven.apache.org/maven2</url>
    </mirror>
  </mirrors>
</settings>
