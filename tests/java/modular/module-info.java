/** A program on the module path. DeepBoof's module is named after its jar, main-0.5.2.jar. */
@SuppressWarnings("requires-automatic")
module app {
    requires main;
    requires org.apache.arrow.memory.core;
    requires org.apache.arrow.vector;
    requires pyboof;
}
