/** ONNX models as DeepBoof functions. Needs the optional {@code com.microsoft.onnxruntime:onnxruntime}. */
package pyboof.onnx;
