declare module "bpmn-moddle" {
  export class BpmnModdle {
    fromXML(xml: string): Promise<{ rootElement: import("./read").Part }>;
    create(type: string, properties?: object): import("./read").Part;
  }
}
