<?xml version="1.0" encoding="UTF-8"?>
<settings version="1">
  <section id="service.highlightd">
    <category id="connection" label="30000">
      <group id="1">
        <setting id="address" type="string" label="30001" help="30002">
          <level>0</level>
          <default>$address</default>
          <control type="edit" format="string">
            <heading>30001</heading>
          </control>
        </setting>
        <setting id="token" type="string" label="30003" help="30004">
          <level>0</level>
          <default>$token</default>
          <constraints>
            <allowempty>true</allowempty>
          </constraints>
          <control type="edit" format="string">
            <heading>30003</heading>
            <hidden>true</hidden>
          </control>
        </setting>
        <setting id="player_name" type="string" label="30005" help="30006">
          <level>0</level>
          <default/>
          <constraints>
            <allowempty>true</allowempty>
          </constraints>
          <control type="edit" format="string">
            <heading>30005</heading>
          </control>
        </setting>
      </group>
    </category>
  </section>
</settings>
